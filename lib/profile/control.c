/* Starting and stopping the profiler. */
#include "object/hooks.h"
#include "os/own_code.h"
#include "os/unwind.h"
#include "pool/hooks.h"
#include "profile/sampler.h"
#include "profile/samples.h"

#include <errno.h>

/* A start and a stop may race, so whoever acts last checks its work. */
static void divert_while_sampling(void)
{
    bool is_on;
    do {
        tn_threads_divert(is_on = tn_is_sampling);
        tn_objects_divert(is_on);
    } while (is_on != tn_is_sampling);
}

int tarn_profile_start(size_t mean_bytes_between_samples)
{
    if (tn_thread_is_interrupted()) {
        errno = EDEADLK;
        return -1;
    }
    tn_own_code_locate();
    /* The first call loads the unwinder, which must not happen inside an allocation. */
    tn_unwind_prepare();
    tn_sampler_prepare();
    if (atomic_exchange(&tn_is_sampling, true)) {
        errno = EBUSY;
        return -1;
    }
    struct tn_thread *const self = tn_thread_enter();
    tn_samples_reset();
    tn_sampler_start(mean_bytes_between_samples);
    tn_thread_leave(self);
    divert_while_sampling();
    return 0;
}

void tarn_profile_stop(void)
{
    if (tn_thread_is_interrupted())
        return;
    tn_is_sampling = false;
    divert_while_sampling();
}

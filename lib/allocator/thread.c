#include "allocator/thread.h"

#include "allocator/reclaim.h"
#include "heap/budget.h"
#include "heap/meta.h"
#include "os/pin.h"
#include "os/reentrant_lock.h"
#include "os/settings.h"

#include <errno.h>
#include <pthread.h>

/* Earlier than a program's own constructors, so that tarn's fork handlers enclose theirs. */
#define CONSTRUCTOR_PRIORITY 101

_Static_assert(sizeof(struct tn_thread) <= TN_MAX_RECORD_BYTES, "it fits a slab");

TN_THREAD_LOCAL struct tn_thread *tn_own_thread;

/* Each thread's own. Small, since a library loaded by dlopen gets little room of this kind. */
static TN_THREAD_LOCAL struct {
    struct tn_thread *record;  /* tn_own_thread, even while that is NULL */
    unsigned registry_depth;   /* not 0 while it holds or awaits the lock; signals can nest */
    unsigned unprepared_forks; /* under way, from inside tarn or inside another fork */
    bool has_exited;
    bool is_forking; /* it holds the lock and has stopped every thread, but is not in a call */
} local;

/* A waiter holds the turnstile, so a visitor that comes straight back cannot overtake it. */
static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;

/* A signal handler that is cut off can wait neither for the registry nor at a gate, yet may have
 * interrupted its thread just outside one. This keeps it apart from a visitor to every thread, who
 * takes it only once all are stopped, and so waits for nobody while holding it. */
static struct tn_reentrant_lock standstill;

/* Under the registry's lock. */
static struct tn_meta thread_records = {.record_bytes = sizeof(struct tn_thread)};
static struct tn_thread *all_threads;
static struct tn_thread *vacant_threads;
static struct tn_thread *visited_thread; /* NULL: all of them */
static struct tn_thread borrowed_record = {.leaves_slowly = true};

/* Only its advisory fields are ever written, so any number of threads may use it. */
static struct tn_thread cut_off_record = {.leaves_slowly = true, .cache.is_cut_off = true};

/* Constant after start_process. */
static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static bool has_exit_key;

static void start_process(void);

/* Between these two, a signal handler on this thread is cut off. */
static void approach_registry(void)
{
    local.registry_depth++;
    TN_KEEP_ORDER();
    tn_own_thread = NULL;
    TN_KEEP_ORDER();
}

static void withdraw_from_registry(void)
{
    TN_KEEP_ORDER();
    tn_own_thread = local.record;
    TN_KEEP_ORDER();
    local.registry_depth--;
}

static void lock_registry(void)
{
    approach_registry();
    if (local.is_forking)
        return;
    pthread_once(&started, start_process);
    pthread_mutex_lock(&turnstile);
    pthread_mutex_lock(&registry_lock);
    pthread_mutex_unlock(&turnstile);
}

static void unlock_registry(void)
{
    if (!local.is_forking)
        pthread_mutex_unlock(&registry_lock);
    withdraw_from_registry();
}

static void vacate_locked(struct tn_thread *thread)
{
    tn_cache_reset(&thread->cache);
    tn_gate_reset(&thread->gate);
    thread->sampler.is_busy = false;
    thread->is_vacant = true;
    thread->next_vacant = vacant_threads;
    vacant_threads = thread;
}

static void on_thread_exit(void *record)
{
    lock_registry();
    vacate_locked(record);
    local.record = NULL;
    local.has_exited = true;
    unlock_registry();
}

static struct tn_thread *find_vacancy_locked(void)
{
    struct tn_thread *thread = vacant_threads;
    if (thread) {
        vacant_threads = thread->next_vacant;
        thread->is_vacant = false;
    } else if ((thread = tn_meta_take(&thread_records))) {
        thread->number = all_threads ? all_threads->number + 1 : 1;
        thread->leaves_slowly = tn_race_needs_notes();
        thread->next = all_threads;
        all_threads = thread;
        tn_gate_reset(&thread->gate);
        tn_cache_reset(&thread->cache);
    }
    return thread;
}

static void attach(void)
{
    lock_registry();
    if (has_exit_key && !local.record)
        local.record = find_vacancy_locked();
    unlock_registry();

    /* Outside the lock, since it may call malloc. */
    const int saved_errno = errno;
    if (local.record && pthread_setspecific(exit_key, local.record) != 0)
        on_thread_exit(local.record);
    errno = saved_errno;
}

bool tn_thread_is_at_registry(void)
{
    return local.registry_depth > 0;
}

/* The caller's record, made now if need be; or NULL if it has to borrow one. */
static struct tn_thread *usable_record(void)
{
    if (local.is_forking)
        return NULL; /* its own gate is closed too */
    if (!local.record && !local.has_exited)
        attach();
    return local.record;
}

struct tn_thread *tn_thread_enter_slowly(void)
{
    if (tn_thread_is_interrupted()) {
        tn_reentrant_lock(&standstill, &local);
        return &cut_off_record;
    }
    struct tn_thread *const self = usable_record();
    if (self && tn_gate_enter_fenced(&self->gate))
        return self;
    lock_registry();
    if (!self)
        return &borrowed_record;
    tn_gate_enter_fenced(&self->gate); /* no visit is under way while the lock is ours */
    unlock_registry();
    return self;
}

void tn_thread_leave_slowly(struct tn_thread *self)
{
    if (self == &borrowed_record) {
        unlock_registry();
    } else if (self == &cut_off_record) {
        tn_reentrant_unlock(&standstill);
    } else {
        const bool is_starved = self->cache.is_starved;
        self->cache.is_starved = false;
        tn_gate_leave_noted(&self->gate);
        if (is_starved)
            tn_reclaim_for_starved();
    }
}

/* The thread after `previous` that the visit holds up; NULL asks for the first. */
static struct tn_thread *next_host(const struct tn_thread *previous)
{
    if (visited_thread)
        return previous ? NULL : visited_thread;
    return previous ? previous->next : all_threads;
}

static void stop_hosts_locked(struct tn_thread *host)
{
    visited_thread = host;
    bool needs_barrier = false;
    for (struct tn_thread *thread = NULL; (thread = next_host(thread));)
        needs_barrier |= tn_gate_close(&thread->gate) && thread != local.record;
    if (needs_barrier)
        tn_gate_settle();
    for (struct tn_thread *thread = NULL; (thread = next_host(thread));)
        tn_gate_await(&thread->gate);
    if (!visited_thread)
        tn_reentrant_lock(&standstill, &local);
}

static void resume_hosts_locked(void)
{
    if (!visited_thread)
        tn_reentrant_unlock(&standstill);
    for (struct tn_thread *thread = NULL; (thread = next_host(thread));)
        tn_gate_open(&thread->gate);
}

struct tn_thread *tn_visit_begin(struct tn_thread *host)
{
    if (tn_thread_is_interrupted())
        return NULL;
    lock_registry();
    if (!local.is_forking)
        stop_hosts_locked(host);
    return local.record ? local.record : &borrowed_record;
}

void tn_visit_end(void)
{
    if (!local.is_forking)
        resume_hosts_locked();
    unlock_registry();
}

struct tn_thread *tn_visit_first_thread(void)
{
    return all_threads;
}

/* A visit to every thread, during which the program's older fork handlers may call tarn. It keeps
 * the turnstile, which a thread that the child lacks could otherwise be holding. */
static void before_fork(void)
{
    if (local.is_forking || tn_thread_is_interrupted()) {
        local.unprepared_forks++;
        return;
    }
    approach_registry();
    pthread_mutex_lock(&turnstile);
    pthread_mutex_lock(&registry_lock);
    stop_hosts_locked(NULL);
    local.is_forking = true;
    withdraw_from_registry();
}

static void vacate_others_locked(void)
{
    for (struct tn_thread *thread = all_threads; thread; thread = thread->next)
        if (thread != local.record && !thread->is_vacant)
            vacate_locked(thread);
}

static void after_fork(bool is_child)
{
    if (local.unprepared_forks > 0) {
        local.unprepared_forks--;
        return;
    }
    approach_registry();
    local.is_forking = false;
    if (is_child) {
        tn_gate_setup();
        vacate_others_locked();
    }
    pthread_mutex_unlock(&turnstile);
    tn_visit_end();
}

static void after_fork_in_parent(void)
{
    after_fork(false);
}

static void after_fork_in_child(void)
{
    after_fork(true);
}

static void start_process(void)
{
    size_t max_free;
    if (tn_setting_size("TARN_MAX_FREE", &max_free))
        tn_budget_fix_ceiling(max_free);
    tn_gate_setup();
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* Registering for the kernel's barrier takes milliseconds once there are several threads. */
__attribute__((constructor(CONSTRUCTOR_PRIORITY))) static void start_early(void)
{
    tn_os_pin_library();
    pthread_once(&started, start_process);
}

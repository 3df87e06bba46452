/* An id is free for reuse once its process is reaped, which the program or an ignored SIGCHLD may
 * do at any time. But a timer on a process's CPU clock stays bound to that very process, and
 * setting it fails once the process is reaped. So each child gets a timer that is never armed.
 *
 * A pidfd would need Linux 5.4 and a free descriptor, which the program could close or pass on to
 * its other children. A timer is not a descriptor, and neither fork nor exec keeps it. The calls
 * are direct because glibc kept their wrappers in librt until 2.34. */
#include "os/process.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

enum { NO_TIMER = -1 };

struct tn_os_child tn_os_child_follow(pid_t pid)
{
    struct tn_os_child child = {pid, getpid(), NO_TIMER};
    struct sigevent event = {.sigev_notify = SIGEV_NONE};
    clockid_t clock;
    const int error = clock_getcpuclockid(pid, &clock);
    if (error == 0 && syscall(SYS_timer_create, clock, &event, &child.timer) == 0)
        return child;
    child.timer = NO_TIMER;
    if (kill(pid, 0) != 0 && errno == ESRCH)
        child.pid = 0;
    return child;
}

/* Without a timer, there is only the id to go by. */
static bool still_has_its_id(const struct tn_os_child *child)
{
    const struct itimerspec unarmed = {};
    return child->timer == NO_TIMER ||
           syscall(SYS_timer_settime, child->timer, 0, &unarmed, nullptr) == 0 || errno != ESRCH;
}

static bool outlasts_wait(struct tn_os_child *child, int options)
{
    if (child->pid == 0 || child->parent != getpid())
        return false;
    while (still_has_its_id(child)) {
        const pid_t result = waitpid(child->pid, nullptr, options);
        if (result == 0)
            return true;
        if (result > 0 || errno != EINTR)
            break;
    }
    child->pid = 0;
    if (child->timer != NO_TIMER)
        syscall(SYS_timer_delete, child->timer);
    return false;
}

bool tn_os_child_is_running(struct tn_os_child *child)
{
    return outlasts_wait(child, WNOHANG);
}

void tn_os_child_wait(struct tn_os_child *child)
{
    outlasts_wait(child, 0);
}

void tn_os_child_signal(struct tn_os_child *child, int number)
{
    if (tn_os_child_is_running(child))
        kill(child->pid, number);
}

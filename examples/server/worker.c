#include "worker.h"

#include "connection.h"
#include "descriptor.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    EVENTS_PER_WAIT = 256,
    ACCEPTS_PER_EVENT = 16, /* more would leave a burst of clients to one worker */
    ACCEPT_PAUSE_MS = 100,  /* while descriptors or memory are short, rather than spin */
    MS_PER_SECOND = 1000,
    NS_PER_MS = 1000 * 1000
};

#define NEVER_MS INT64_MAX

struct client {
    struct connection connection;
    struct worker *worker;
    enum connection_wait wait; /* what epoll is watching for */
    int64_t deadline_ms;
    struct client *earlier; /* its neighbours in the worker's queue, or NULL */
    struct client *later;
};

/* The first group is constant once the thread runs. The second is that thread's, until it is
 * joined. */
struct worker {
    tarn_pool *server;
    const struct options *options;
    int listener;
    int epoll;
    int stop_event;
    pthread_t thread;

    int64_t now_ms;
    int64_t resume_accepting_ms;
    struct client *earliest; /* the ends of the queue of clients, in order of deadline */
    struct client *latest;
};

static int64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * MS_PER_SECOND + now.tv_nsec / NS_PER_MS;
}

static int watch(const struct worker *worker, int operation, int descriptor, uint32_t events,
                 void *owner)
{
    struct epoll_event event = {.events = events, .data.ptr = owner};
    return epoll_ctl(worker->epoll, operation, descriptor, &event);
}

static void enqueue_client(struct client *client)
{
    struct worker *const worker = client->worker;
    client->deadline_ms =
        worker->now_ms + (int64_t)worker->options->timeout_seconds * MS_PER_SECOND;
    client->earlier = worker->latest;
    client->later = nullptr;
    *(worker->latest ? &worker->latest->later : &worker->earliest) = client;
    worker->latest = client;
}

static void dequeue_client(void *data)
{
    struct client *const client = data;
    struct worker *const worker = client->worker;
    *(client->earlier ? &client->earlier->later : &worker->earliest) = client->later;
    *(client->later ? &client->later->earlier : &worker->latest) = client->earlier;
}

/* Every step leaves its undoing to the pool, so the caller has one thing to do on failure. */
static bool set_up_client(struct worker *worker, tarn_pool *pool, int socket)
{
    int enabled = 1;
    if (descriptor_adopt(pool, socket) < 0 || ioctl(socket, FIONBIO, &enabled) != 0 ||
        tarn_pool_set_tag(pool, "connection") != 0 ||
        tarn_pool_set_limit(pool, worker->options->limit_bytes) != 0)
        return false;
    struct client *const client = tarn_alloc(pool, sizeof *client);
    if (!client || !tarn_cleanup_register(pool, dequeue_client, client))
        return false;
    *client = (struct client){
        .connection = {.pool = pool, .socket = socket}, .worker = worker, .wait = WAIT_READABLE};
    enqueue_client(client);
    return watch(worker, EPOLL_CTL_ADD, socket, EPOLLIN, client) == 0;
}

static void resume_accepting(struct worker *worker)
{
    const bool watching =
        watch(worker, EPOLL_CTL_ADD, worker->listener, EPOLLIN | EPOLLEXCLUSIVE, worker) == 0;
    worker->resume_accepting_ms = watching ? NEVER_MS : worker->now_ms + ACCEPT_PAUSE_MS;
}

/* New clients wait in the listener's backlog meanwhile. */
static void pause_accepting(struct worker *worker)
{
    watch(worker, EPOLL_CTL_DEL, worker->listener, 0, nullptr);
    worker->resume_accepting_ms = worker->now_ms + ACCEPT_PAUSE_MS;
}

static void accept_clients(struct worker *worker)
{
    for (int i = 0; i < ACCEPTS_PER_EVENT; i++) {
        const int socket = accept(worker->listener, nullptr, nullptr);
        if (socket < 0) {
            if (errno != EAGAIN && errno != ECONNABORTED)
                pause_accepting(worker);
            return;
        }
        tarn_pool *const pool = tarn_pool_create(worker->server);
        if (!pool)
            close(socket);
        else if (!set_up_client(worker, pool, socket))
            tarn_pool_destroy(pool);
    }
}

/* Only a milestone moves the deadline, so sending a byte now and then does not hold a place. */
static void serve_client(struct client *client)
{
    struct connection *const connection = &client->connection;
    const unsigned milestones = connection->milestones;
    const enum connection_wait wait = connection_advance(connection);
    if (wait == WAIT_NO_MORE ||
        (wait != client->wait && watch(client->worker, EPOLL_CTL_MOD, connection->socket,
                                       wait == WAIT_READABLE ? EPOLLIN : EPOLLOUT, client) != 0)) {
        tarn_pool_destroy(connection->pool);
        return;
    }
    client->wait = wait;
    if (connection->milestones != milestones) {
        dequeue_client(client);
        enqueue_client(client);
    }
}

/* Does what is due, and returns how long epoll may wait. */
static int run_timers(struct worker *worker)
{
    if (worker->resume_accepting_ms <= worker->now_ms)
        resume_accepting(worker);
    const struct client *first;
    while ((first = worker->earliest) && first->deadline_ms <= worker->now_ms)
        tarn_pool_destroy(first->connection.pool);

    int64_t next_ms = worker->resume_accepting_ms;
    if (first && first->deadline_ms < next_ms)
        next_ms = first->deadline_ms;
    return next_ms == NEVER_MS ? -1 : (int)(next_ms - worker->now_ms);
}

/* An event's owner is a client, the worker for its listener, or NULL for the order to stop. */
static void *run_worker(void *data)
{
    struct worker *const worker = data;
    struct epoll_event events[EVENTS_PER_WAIT];
    for (;;) {
        const int count = epoll_wait(worker->epoll, events, EVENTS_PER_WAIT, run_timers(worker));
        if (count < 0 && errno != EINTR)
            err(EXIT_FAILURE, "epoll_wait");
        worker->now_ms = clock_ms();
        for (int i = 0; i < count; i++) {
            void *const owner = events[i].data.ptr;
            if (!owner)
                return nullptr;
            if (owner == worker)
                accept_clients(worker);
            else
                serve_client(owner);
        }
    }
}

static void stop_worker(void *data)
{
    const struct worker *const worker = data;
    eventfd_write(worker->stop_event, 1);
    pthread_join(worker->thread, nullptr);
}

int worker_start(tarn_pool *server, int listener, const struct options *options)
{
    struct worker *const worker = tarn_alloc(server, sizeof *worker);
    if (!worker)
        return -1;
    *worker = (struct worker){.server = server,
                              .options = options,
                              .listener = listener,
                              .epoll = descriptor_adopt(server, epoll_create1(0)),
                              .stop_event = descriptor_adopt(server, eventfd(0, 0))};
    if (worker->epoll < 0 || worker->stop_event < 0 ||
        watch(worker, EPOLL_CTL_ADD, worker->stop_event, EPOLLIN, nullptr) != 0)
        return -1;

    /* A pre-cleanup runs before the pool's children, the connections, are destroyed. */
    tarn_cleanup *const stop = tarn_cleanup_register_pre(server, stop_worker, worker);
    if (!stop)
        return -1;
    const int error = pthread_create(&worker->thread, nullptr, run_worker, worker);
    if (error == 0)
        return 0;
    tarn_cleanup_cancel(server, stop);
    errno = error;
    return -1;
}

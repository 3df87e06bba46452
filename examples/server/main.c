/* A threaded HTTP/1.1 server on three levels of pools: server, connection and request.
 *
 *     cc -std=gnu23 -O2 *.c -o server $(pkg-config --cflags --libs tarn)
 */
#include "descriptor.h"
#include "worker.h"

#include <err.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

static int open_listener(tarn_pool *server, const struct options *options)
{
    const char *const port = tarn_sprintf(server, "%u", options->port);
    if (!port)
        err(EXIT_FAILURE, "cannot start");
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    const int error = getaddrinfo(options->address, port, &hints, &found);
    if (error != 0)
        errx(EXIT_FAILURE, "--address: '%s': %s", options->address, gai_strerror(error));

    /* Accepted sockets inherit TCP_NODELAY, without which pipelined replies wait for each other. */
    const int enabled = 1;
    const int listener =
        descriptor_adopt(server, socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK, 0));
    if (listener < 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled) != 0 ||
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled) != 0 ||
        bind(listener, found->ai_addr, found->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0)
        err(EXIT_FAILURE, "cannot listen on %s port %s", options->address, port);
    freeaddrinfo(found);
    return listener;
}

static void announce(int listener)
{
    struct sockaddr_storage address = {};
    socklen_t address_bytes = sizeof address;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
    if (getsockname(listener, (struct sockaddr *)&address, &address_bytes) != 0 ||
        getnameinfo((struct sockaddr *)&address, address_bytes, host, sizeof host, port,
                    sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        errx(EXIT_FAILURE, "cannot tell which address the server has");
    const bool is_ipv6 = address.ss_family == AF_INET6;
    printf("listening on http://%s%s%s:%s\n", is_ipv6 ? "[" : "", host, is_ipv6 ? "]" : "", port);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const struct options options = options_parse(argc, argv);
    if (options.has_max_free)
        tarn_heap_set_max_free(options.max_free_bytes);

    /* The workers inherit the mask, so these signals reach only the sigwait below. */
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

    tarn_pool *const server = tarn_pool_create(nullptr);
    if (!server || tarn_pool_set_tag(server, "server") != 0)
        err(EXIT_FAILURE, "cannot start");
    const int listener = open_listener(server, &options);
    for (unsigned i = 0; i < options.threads; i++)
        if (worker_start(server, listener, &options) != 0)
            err(EXIT_FAILURE, "cannot start worker %u of %u", i + 1, options.threads);
    announce(listener);

    int received;
    sigwait(&stop_signals, &received);

    /* This stops the workers, then closes every connection, then the listener. */
    tarn_pool_destroy(server);
    return EXIT_SUCCESS;
}

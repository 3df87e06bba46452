/* Long-lived connections on libuv's event loop: what one client sends goes to all the others.
 *
 * Each client has a pool with a limit. What lasts as long as the client is a plain allocation, and
 * the messages that wait for it are objects. So a client that keeps up costs the same after a year,
 * and one that stops reading meets its limit and is dropped.
 *
 * Usage: relay [PORT]. It listens on 127.0.0.1 until SIGINT; try two of `nc 127.0.0.1 PORT`. */
#include <signal.h>
#include <stdlib.h>
#include <tarn/tarn.h>
#include <uv.h>

enum { CLIENT_LIMIT_BYTES = 1024 * 1024, READ_BYTES = 4096, MAX_PORT = 65535 };

struct client {
    uv_tcp_t socket;
    tarn_pool *pool;
    struct client *next;
};

struct message {
    uv_write_t request;
    char text[];
};

static tarn_pool *server_pool;
static uv_tcp_t listener;
static struct client *clients;

/* libuv has let go of the socket, and has called back for every write. Only now may the pool end.
 */
static void on_closed(uv_handle_t *socket)
{
    const struct client *const client = socket->data;
    struct client **link = &clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;

    tarn_pool_stats stats;
    tarn_pool_get_stats(client->pool, &stats, sizeof stats);
    printf("%s, holding %zu bytes\n", stats.refusals ? "dropped" : "left", stats.held_bytes);
    tarn_pool_destroy(client->pool);
}

static void hang_up(struct client *client)
{
    if (!uv_is_closing((uv_handle_t *)&client->socket))
        uv_close((uv_handle_t *)&client->socket, on_closed);
}

static void on_written(uv_write_t *request, int status)
{
    if (status < 0)
        hang_up(request->handle->data);
    tarn_object_free(request);
}

/* A message that is never written needs no free: it dies with the pool. */
static bool send_to(struct client *client, const char *text, size_t length)
{
    struct message *const message = tarn_object_alloc(client->pool, sizeof *message + length);
    if (!message)
        return false;
    const uv_buf_t buffer = uv_buf_init(memcpy(message->text, text, length), (unsigned)length);
    return uv_write(&message->request, (uv_stream_t *)&client->socket, &buffer, 1, on_written) == 0;
}

/* Each read is handled before the next, so one buffer serves all clients. */
static void lend_buffer(uv_handle_t *socket, size_t suggested_size, uv_buf_t *buffer)
{
    static char bytes[READ_BYTES];
    (void)socket;
    (void)suggested_size;
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_read(uv_stream_t *socket, ssize_t length, const uv_buf_t *buffer)
{
    if (length < 0)
        hang_up(socket->data);
    for (struct client *other = clients; other && length > 0; other = other->next)
        if (other != socket->data && !send_to(other, buffer->base, (size_t)length))
            hang_up(other);
}

static void on_connection(uv_stream_t *server, int status)
{
    if (status < 0)
        return;
    tarn_pool *const pool = tarn_pool_create(server_pool);
    struct client *const client = pool ? tarn_alloc(pool, sizeof *client) : nullptr;
    if (!client || tarn_pool_set_limit(pool, CLIENT_LIMIT_BYTES) != 0) {
        /* libuv accepts nothing more until this connection is taken. */
        perror("relay");
        exit(EXIT_FAILURE);
    }
    *client = (struct client){.socket.data = client, .pool = pool, .next = clients};
    clients = client;
    uv_tcp_init(server->loop, &client->socket);
    if (uv_accept(server, (uv_stream_t *)&client->socket) != 0 ||
        uv_read_start((uv_stream_t *)&client->socket, lend_buffer, on_read) != 0)
        hang_up(client);
    else
        puts("joined");
}

/* The loop ends once every handle has closed. */
static void on_interrupt(uv_signal_t *interrupt, int number)
{
    (void)number;
    uv_close((uv_handle_t *)interrupt, nullptr);
    uv_close((uv_handle_t *)&listener, nullptr);
    for (struct client *client = clients; client; client = client->next)
        hang_up(client);
}

static int listen_on(uv_loop_t *loop, int port)
{
    struct sockaddr_in address;
    int error;
    if ((error = uv_ip4_addr("127.0.0.1", port, &address)) ||
        (error = uv_tcp_init(loop, &listener)) ||
        (error = uv_tcp_bind(&listener, (struct sockaddr *)&address, 0)) ||
        (error = uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection)) ||
        (error =
             uv_tcp_getsockname(&listener, (struct sockaddr *)&address, &(int){sizeof address})))
        return error;
    printf("listening on port %d\n", ntohs(address.sin_port));
    return 0;
}

int main(int argc, char **argv)
{
    char *rest = nullptr;
    const unsigned long port = argc > 1 ? strtoul(argv[1], &rest, 10) : 0;
    if (argc > 2 || port > MAX_PORT || (rest && *rest)) {
        fputs("Usage: relay [PORT]\n", stderr);
        return EXIT_FAILURE;
    }
    setvbuf(stdout, nullptr, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    uv_loop_t *const loop = uv_default_loop();
    uv_signal_t interrupt;
    int error = loop && (server_pool = tarn_pool_create(nullptr)) ? 0 : UV_ENOMEM;
    if (error || (error = uv_signal_init(loop, &interrupt)) ||
        (error = uv_signal_start(&interrupt, on_interrupt, SIGINT)) ||
        (error = listen_on(loop, (int)port))) {
        fprintf(stderr, "relay: %s\n", uv_strerror(error));
        return EXIT_FAILURE;
    }
    uv_run(loop, UV_RUN_DEFAULT);
    tarn_pool_destroy(server_pool);
    return uv_loop_close(loop) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

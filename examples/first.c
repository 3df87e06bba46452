#include <stdio.h>
#include <tarn/tarn.h>

static void say_goodbye(void *name)
{
    printf("goodbye, %s\n", (const char *)name);
}

int main(void)
{
    tarn_pool *server = tarn_pool_create(NULL);
    if (!server)
        return 1;

    for (int number = 1; number <= 3; number++) {
        /* A child pool owns all that one request needs. */
        tarn_pool *request = tarn_pool_create(server);
        char *name = request ? tarn_sprintf(request, "request %d", number) : NULL;
        if (!name || !tarn_cleanup_register(request, say_goodbye, name))
            return 1;
        printf("hello, %s\n", name);

        /* One call runs its cleanups and frees its memory. */
        if (number != 2)
            tarn_pool_destroy(request);
    }

    tarn_pool_destroy(server); /* and request 2 with it */
    return 0;
}

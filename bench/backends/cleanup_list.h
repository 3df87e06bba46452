/* Cleanups as a list in the pool's own memory, with the layout of nginx's. */
typedef struct cleanup {
    void (*handler)(void *data); /* NULL once cancelled */
    void *data;
    struct cleanup *next;
} cleanup;

HOT cleanup *push_cleanup(cleanup **list, cleanup *record, void *data)
{
    *record = (cleanup){on_cleanup, data, *list};
    return *list = record;
}

HOT void run_cleanups(cleanup **list)
{
    for (const cleanup *record = *list; record; record = record->next)
        if (record->handler)
            record->handler(record->data);
    *list = nullptr;
}

#define pool_cancel(p, record, data) ((void)(p), (void)(data), (record)->handler = nullptr)

#include "objects/libraries/library.h"

#include <zlib.h>

enum { MIN_WINDOW_BITS = 9, WINDOW_CHOICES = 3, TEXT_BYTES = 128 };

static z_stream blank;
static z_stream inflater;

static void *allocate(void *pool, unsigned count, unsigned size)
{
    return tarn_object_calloc(pool, count, size);
}

static void release(void *pool, void *object)
{
    (void)pool;
    tarn_object_free(object);
}

bool library_open(tarn_pool *pool)
{
    inflater = blank = (z_stream){.zalloc = allocate, .zfree = release, .opaque = pool};
    return inflateInit(&inflater) == Z_OK;
}

static void aim(z_stream *stream, unsigned char *input, size_t input_bytes, unsigned char *output)
{
    stream->next_in = input;
    stream->avail_in = (unsigned)input_bytes;
    stream->next_out = output;
    stream->avail_out = TEXT_BYTES;
}

bool library_operate(unsigned number)
{
    unsigned char text[] = "a message, and the same message again";
    static unsigned char packed[TEXT_BYTES];
    static unsigned char unpacked[TEXT_BYTES];
    z_stream deflater = blank;
    const int choice = (int)(number % WINDOW_CHOICES);
    if (deflateInit2(&deflater, 1, Z_DEFLATED, MIN_WINDOW_BITS + choice, 1 + choice, Z_FIXED) !=
        Z_OK)
        return false;
    aim(&deflater, text, sizeof text, packed);
    if (deflate(&deflater, Z_FINISH) != Z_STREAM_END)
        return false;
    aim(&inflater, packed, deflater.total_out, unpacked);
    return deflateEnd(&deflater) == Z_OK && inflate(&inflater, Z_FINISH) == Z_STREAM_END &&
           inflateReset(&inflater) == Z_OK && memcmp(text, unpacked, sizeof text) == 0;
}

bool library_exhaust(void)
{
    for (;;) {
        z_stream deflater = blank;
        const int result = deflateInit(&deflater, Z_DEFAULT_COMPRESSION);
        if (result != Z_OK)
            return result == Z_MEM_ERROR;
    }
}

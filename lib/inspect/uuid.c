/* Pools' UUIDs. libuuid only formats them, since its generators reseed the program's random(). */
#include "pool/extra.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>
#include <uuid.h>

/* The six bits that RFC 4122 fixes in a random UUID. */
enum {
    VERSION_BYTE = 6,
    VERSION_MASK = 0xF0,
    VERSION_BITS = 0x40,
    VARIANT_BYTE = 8,
    VARIANT_MASK = 0xC0,
    VARIANT_BITS = 0x80
};

static bool generate(char text[TN_UUID_TEXT_BYTES])
{
    uuid_t bytes;
    /* So short a request is never served in part. */
    if (TEMP_FAILURE_RETRY(getrandom(bytes, sizeof bytes, 0)) < 0)
        return false;
    bytes[VERSION_BYTE] = (unsigned char)((bytes[VERSION_BYTE] & ~VERSION_MASK) | VERSION_BITS);
    bytes[VARIANT_BYTE] = (unsigned char)((bytes[VARIANT_BYTE] & ~VARIANT_MASK) | VARIANT_BITS);
    uuid_unparse_lower(bytes, text);
    return true;
}

const char *tarn_pool_uuid(tarn_pool *pool)
{
    struct tn_extra *const extra = tn_extra_get(pool);
    if (!extra)
        return nullptr;
    if (!extra->uuid[0]) {
        char text[TN_UUID_TEXT_BYTES] = ""; /* MemorySanitizer does not see libuuid's stores */
        if (!generate(text))
            return nullptr;
        struct tn_thread *const self = tn_thread_enter();
        memcpy(extra->uuid, text, sizeof text);
        tn_thread_leave(self);
    }
    return extra->uuid;
}

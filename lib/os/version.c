#include <tarn/tarn.h>

#define QUOTED(token) #token
#define TEXT_OF(macro) QUOTED(macro)

const char *tarn_version(void)
{
    return TEXT_OF(TARN_VERSION_MAJOR) "." TEXT_OF(TARN_VERSION_MINOR) "." TEXT_OF(
        TARN_VERSION_PATCH);
}

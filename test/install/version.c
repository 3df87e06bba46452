/* Prints the headers' version, and then the library's. */
#include <stdio.h>
#include <tarn/tarn.h>

#if TARN_VERSION_MAJOR == 0 && TARN_VERSION_MINOR < 2
#error "The preprocessor cannot read the version."
#endif

int main(void)
{
    printf("%d.%d.%d %s\n", TARN_VERSION_MAJOR, TARN_VERSION_MINOR, TARN_VERSION_PATCH,
           tarn_version());
    return 0;
}

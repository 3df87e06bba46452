/* libFuzzer target: tarn_sprintf against snprintf. */
#include "fuzz/target.h"
#include "text/format_case.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    tarn_pool *const pool = tarn_pool_create(nullptr);
    require(pool != nullptr, "no pool");
    const char *const format = format_case_mismatch(pool, bytes, size);
    require(!format, format);
    tarn_pool_destroy(pool);
    return 0;
}

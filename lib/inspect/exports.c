/* The inline functions of the public headers, as symbols for other languages and debuggers. */
#define TARN_INLINE TARN_API

#include <tarn/tarn.h>

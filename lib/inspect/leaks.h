/* The report that TARN_LEAKS asks for. */
#ifndef TN_INSPECT_LEAKS_H
#define TN_INSPECT_LEAKS_H

#include <stdio.h>

/* Trims the heap, then says where the resident memory lies and lists the live pools. Returns 0, or
 * -1 with errno set. */
int tn_leaks_write(FILE *out);

#endif

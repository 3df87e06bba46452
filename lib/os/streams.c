#include "os/streams.h"

#include <stdio.h>

#ifdef __GLIBC__
/* Part of glibc's binary interface, though no longer of its headers. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);
#define IN_GLIBC(call) call
#else
#define IN_GLIBC(call)
#endif

void tn_streams_lock(void)
{
    IN_GLIBC(_IO_list_lock());
}

void tn_streams_unlock(void)
{
    IN_GLIBC(_IO_list_unlock());
}

void tn_streams_reset(void)
{
    IN_GLIBC(_IO_list_resetlock());
}

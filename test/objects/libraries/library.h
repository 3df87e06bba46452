/* What each library's file gives to driver.c. */
#ifndef TEST_OBJECTS_LIBRARIES_LIBRARY_H
#define TEST_OBJECTS_LIBRARIES_LIBRARY_H

#include <tarn/tarn.h>

/* Puts the library's hooks on the pool, and makes its lasting state. Nothing ever closes that. */
bool library_open(tarn_pool *pool);

/* Does one piece of work, and tells whether its result was right. */
bool library_operate(unsigned number);

/* Asks for ever more memory, and tells whether that ended in the library's own error for it. */
bool library_exhaust(void);

#endif

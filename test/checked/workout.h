/* A correct program, about which no checker may say anything. */
#ifndef TEST_CHECKED_WORKOUT_H
#define TEST_CHECKED_WORKOUT_H

/* Threads allocate, resize and free in every way, pass their pools to each other, and trim. Tells
 * whether every allocation kept its contents and every cleanup ran once. */
bool work_out(unsigned rounds);

#endif

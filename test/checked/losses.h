/* Ways to keep the only pointer to 4321 bytes from malloc in tarn's memory, and to lose it. */
#ifndef TEST_CHECKED_LOSSES_H
#define TEST_CHECKED_LOSSES_H

/* The pointer stays in a live pool. */
void hold_pointer(void);

/* Prints the names that lose_pointer takes. */
void list_losses(void);

/* Returns false if `name` is not a loss. */
bool lose_pointer(const char *name);

#endif

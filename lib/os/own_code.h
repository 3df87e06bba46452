/* Where libtarn.so and libtarn-apr.so lie in the process. A statically linked tarn cannot be told
 * from its host. */
#ifndef TN_OS_OWN_CODE_H
#define TN_OS_OWN_CODE_H

/* Asks the dynamic loader, the first time. The other two answer from what it found, and take no
 * lock. */
void tn_own_code_locate(void);

bool tn_own_code_contains(const void *address);
bool tn_own_code_has_drop_in(void);

#endif

#ifndef TN_OS_PIN_H
#define TN_OS_PIN_H

/* Keeps the shared object that holds tarn loaded until the process ends, since thread destructors
 * point into it. That is libtarn.so, or a plugin that links libtarn.a. It takes the dynamic
 * loader's lock, so call it from a constructor, with no lock held. errno is preserved. */
void tn_os_pin_library(void);

#endif

/* Settings from the environment.
 *
 * Nothing here allocates, takes a lock, depends on the locale or changes errno, so it may run
 * before main and inside the allocator. A result is stored only when the call succeeds. */
#ifndef TN_OS_SETTINGS_H
#define TN_OS_SETTINGS_H

#include <stddef.h>

/* Parses a size such as "65536", "64M", "64 MiB", "64mb" or "1.5G", in any case and between any
 * blanks. Units are powers of 1024, and a part of a byte is dropped. "unlimited" is SIZE_MAX.
 * Returns NULL, or why the text is no size. */
const char *tn_parse_size(const char *text, size_t *bytes);

/* Parses 1 or 0, on or off, true or false, yes or no, in any case and between any blanks. */
bool tn_parse_switch(const char *text, bool *on);

/* Returns the variable's value, or NULL if it is unset or empty, or the program is set-uid. */
const char *tn_setting_text(const char *name);

/* These parse tn_setting_text(name), and return false if there is none. For a bad value they write
 * one line to standard error, with the variable, the value and the cause, and return false. */
bool tn_setting_size(const char *name, size_t *bytes);
bool tn_setting_switch(const char *name, bool *on);

#endif

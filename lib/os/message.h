/* One line for standard error, built on the stack. Nothing here allocates, takes a lock or changes
 * errno, so it may run inside the allocator. What does not fit is cut. */
#ifndef TN_OS_MESSAGE_H
#define TN_OS_MESSAGE_H

#include <stddef.h>

/* Holds a sentence, a path, and 64 bytes of a user's text with every byte escaped to four. */
constexpr unsigned TN_MESSAGE_BYTES = 1024;

struct tn_message {
    char text[TN_MESSAGE_BYTES];
    size_t length;
};

/* Appends. The conversions must be plain ones, for which libc needs no memory. */
void tn_message_format(struct tn_message *message, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Appends at most `max_length` bytes of a user's text. Only printable ASCII goes out, so that the
 * text can neither forge a line nor steer a terminal. */
void tn_message_escape(struct tn_message *message, const char *text, size_t max_length);

/* Ends the line, and writes it in one call so that it stays whole. */
void tn_message_send(struct tn_message *message);

#endif

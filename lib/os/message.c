#include "os/message.h"

#include "os/base.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* The terminator's place is left for the newline. */
void tn_message_format(struct tn_message *message, const char *format, ...)
{
    const size_t room = sizeof message->text - message->length;
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(message->text + message->length, room, format, arguments);
    va_end(arguments);
    if (length > 0)
        message->length += tn_min((size_t)length, room - 1);
}

void tn_message_escape(struct tn_message *message, const char *text, size_t max_length)
{
    for (size_t i = 0; i < max_length && text[i]; i++) {
        const unsigned char byte = (unsigned char)text[i];
        if (byte < ' ' || byte > '~')
            tn_message_format(message, "\\x%02x", byte);
        else
            tn_message_format(message, "%s%c", byte == '"' || byte == '\\' ? "\\" : "", byte);
    }
}

void tn_message_send(struct tn_message *message)
{
    const int saved_errno = errno;
    message->text[message->length] = '\n';
    while (write(STDERR_FILENO, message->text, message->length + 1) < 0 && errno == EINTR)
        continue;
    errno = saved_errno;
}

/* The memory that tarn-inspect looks into: a running process (process.h) or a core file (core.h).
 */
#ifndef TOOLS_IMAGE_H
#define TOOLS_IMAGE_H

#include "inspect/source.h"

/* A range of addresses that holds part of a file. */
struct mapping {
    uintptr_t start;
    uintptr_t end;
    bool begins_file;
    char *path;
};

/* Each kind of image puts this at the start of its own record. */
struct image {
    struct tn_source source;
    struct mapping *mappings; /* by address */
    size_t mapping_count;
    struct tn_extent *data; /* where programs and libraries may have their initialised data */
    size_t data_count;
};

/* Writes one line to standard error. If `subject` is not NULL, it leads the line, in quotes. */
__attribute__((format(printf, 2, 3))) void complain(const char *subject, const char *format, ...);

/* Makes room for one more element after the first `count`, or ends the program. */
void *make_room(void *array, size_t count, size_t element_bytes);

void image_add_mapping(struct image *image, struct tn_extent range, bool begins_file,
                       const char *path);
void image_add_data(struct image *image, struct tn_extent range);
void image_release(struct image *image);

static inline bool image_read(struct image *image, uintptr_t address, void *to, size_t bytes)
{
    return image->source.read(&image->source, address, to, bytes);
}

/* For the source of any image. It gives "FILE+0xOFFSET", and never a function's name. */
void image_describe_site(struct tn_source *source, uintptr_t site,
                         char text[static TN_SITE_TEXT_BYTES]);

#endif

#include "image.h"

#include "inspect/quote.h"

#include <inttypes.h>
#include <link.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { COMPLAINT_BYTES = 512 };

void complain(const char *subject, const char *format, ...)
{
    char text[COMPLAINT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct tn_report report;
    tn_report_begin(&report, stderr);
    tn_report_put(&report, "tarn-inspect: ");
    if (subject) {
        tn_quote(&report, subject, TARN_DUMP_TEXT);
        tn_report_put(&report, " ");
    }
    tn_report_put(&report, text);
    tn_report_put(&report, "\n");
    tn_report_end(&report);
}

static void *require_memory(void *memory)
{
    if (!memory) {
        complain(nullptr, "out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *make_room(void *array, size_t count, size_t element_bytes)
{
    const bool is_full = (count & (count - 1)) == 0;
    return is_full ? require_memory(reallocarray(array, tn_max(2 * count, 1), element_bytes))
                   : array;
}

void image_add_mapping(struct image *image, struct tn_extent range, bool begins_file,
                       const char *path)
{
    image->mappings = make_room(image->mappings, image->mapping_count, sizeof *image->mappings);
    image->mappings[image->mapping_count++] = (struct mapping){
        range.start, range.start + range.bytes, begins_file, require_memory(strdup(path))};
}

void image_add_data(struct image *image, struct tn_extent range)
{
    image->data = make_room(image->data, image->data_count, sizeof *image->data);
    image->data[image->data_count++] = range;
}

void image_release(struct image *image)
{
    for (size_t i = 0; i < image->mapping_count; i++)
        free(image->mappings[i].path);
    free(image->mappings);
    free(image->data);
}

/* The mapping that begins the file which holds `address`, or NULL. */
static const struct mapping *file_at(const struct image *image, uintptr_t address)
{
    const struct mapping *first = nullptr;
    for (size_t i = 0; i < image->mapping_count && image->mappings[i].start <= address; i++) {
        const struct mapping *const mapping = &image->mappings[i];
        if (mapping->begins_file)
            first = mapping;
        if (address < mapping->end)
            return first && strcmp(first->path, mapping->path) == 0 ? first : nullptr;
    }
    return nullptr;
}

void image_describe_site(struct tn_source *source, uintptr_t site,
                         char text[static TN_SITE_TEXT_BYTES])
{
    struct image *const image = (struct image *)source;
    const uintptr_t call = site - 1; /* the return address itself may belong to the next line */
    const struct mapping *const file = file_at(image, call);
    ElfW(Ehdr) header;
    if (file && image_read(image, file->start, &header, sizeof header))
        snprintf(text, TN_SITE_TEXT_BYTES, "%s+0x%" PRIxPTR, file->path,
                 call - (header.e_type == ET_EXEC ? 0 : file->start));
    else
        snprintf(text, TN_SITE_TEXT_BYTES, "0x%" PRIxPTR, site);
}

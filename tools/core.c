#include "core.h"

#include <endian.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#define OWN_CLASS (sizeof(void *) == sizeof(uint64_t) ? ELFCLASS64 : ELFCLASS32)
#define OWN_ENCODING (BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB)

enum { NOTE_ALIGNMENT_BYTES = 4 };

/* An NT_FILE note has two words, then this for each mapping, and then their paths. */
struct file_entry {
    uintptr_t start;
    uintptr_t end;
    uintptr_t offset_pages;
};

/* How much of a range of the file is there. */
static size_t bytes_at(const struct core *core, size_t offset, size_t bytes)
{
    return tn_min(bytes, tn_excess(core->file_bytes, offset));
}

static bool copy_from_file(const struct core *core, size_t offset, void *to, size_t bytes)
{
    if (bytes_at(core, offset, bytes) < bytes)
        return false;
    memcpy(to, core->file + offset, bytes);
    return true;
}

static int compare_with_segment(const void *address, const void *segment)
{
    const struct tn_extent range = ((const struct segment *)segment)->range;
    const uintptr_t value = *(const uintptr_t *)address;
    return value < range.start ? -1 : value - range.start >= range.bytes;
}

static int compare_segments(const void *a, const void *b)
{
    const uintptr_t a_start = ((const struct segment *)a)->range.start;
    const uintptr_t b_start = ((const struct segment *)b)->range.start;
    return (a_start > b_start) - (a_start < b_start);
}

static const struct segment *segment_at(const struct core *core, uintptr_t address)
{
    return bsearch(&address, core->segments, core->segment_count, sizeof *core->segments,
                   compare_with_segment);
}

/* A variable may straddle two segments: the end of a file's data, and the zeroed pages after it. */
static bool read_core(struct tn_source *source, uintptr_t address, void *to, size_t bytes)
{
    const struct core *const core = (struct core *)source;
    for (size_t done = 0, part; done < bytes; done += part) {
        const struct segment *const segment = segment_at(core, address + done);
        if (!segment)
            return false;
        const size_t offset = address + done - segment->range.start;
        const bool is_dumped = offset < segment->dumped_bytes;
        part = tn_min(bytes - done,
                      (is_dumped ? segment->dumped_bytes : segment->range.bytes) - offset);
        if (is_dumped ? offset + part > segment->kept_bytes : !segment->is_writable)
            return false;
        if (is_dumped)
            memcpy((char *)to + done, core->file + segment->offset + offset, part);
        else
            memset((char *)to + done, 0, part);
    }
    return true;
}

static size_t resident_bytes(struct tn_source *source, uintptr_t start, size_t bytes)
{
    (void)source, (void)start;
    return bytes;
}

static void read_file_note(struct core *core, const char *note, size_t bytes)
{
    uintptr_t words[2]; /* the count, and the size of a page */
    if (bytes < sizeof words)
        return;
    memcpy(words, note, sizeof words);
    if (words[0] > (bytes - sizeof words) / sizeof(struct file_entry))
        return;
    const char *const entries = note + sizeof words;
    const char *path = entries + words[0] * sizeof(struct file_entry);
    for (size_t i = 0; i < words[0] && memchr(path, '\0', (size_t)(note + bytes - path)); i++) {
        struct file_entry entry;
        memcpy(&entry, entries + i * sizeof entry, sizeof entry);
        image_add_mapping(&core->image, (struct tn_extent){entry.start, entry.end - entry.start},
                          entry.offset_pages == 0, path);
        path += strlen(path) + 1;
    }
}

static void read_notes(struct core *core, size_t offset, size_t bytes)
{
    const size_t end = offset + bytes_at(core, offset, bytes);
    for (ElfW(Nhdr) note; offset < end && end - offset >= sizeof note;) {
        memcpy(&note, core->file + offset, sizeof note);
        offset += sizeof note;
        if (note.n_namesz > end - offset)
            return;
        offset += tn_round_up(note.n_namesz, NOTE_ALIGNMENT_BYTES);
        if (note.n_descsz > tn_excess(end, offset))
            return;
        if (note.n_type == NT_FILE && note.n_descsz > 0)
            read_file_note(core, core->file + offset, note.n_descsz);
        offset += tn_round_up(note.n_descsz, NOTE_ALIGNMENT_BYTES);
    }
}

static void add_segment(struct core *core, const ElfW(Phdr) * entry)
{
    const size_t dumped_bytes = tn_min(entry->p_filesz, entry->p_memsz);
    core->segments = make_room(core->segments, core->segment_count, sizeof *core->segments);
    core->segments[core->segment_count++] =
        (struct segment){{entry->p_vaddr, entry->p_memsz},
                         entry->p_offset,
                         dumped_bytes,
                         bytes_at(core, entry->p_offset, dumped_bytes),
                         entry->p_flags & PF_W};
}

/* Returns NULL, or what is wrong. */
static const char *read_header(const struct core *core, ElfW(Ehdr) * header, size_t *entry_count)
{
    if (bytes_at(core, 0, EI_NIDENT) < EI_NIDENT || memcmp(core->file, ELFMAG, SELFMAG) != 0)
        return "is not a core file; if it is a compressed one, unpack it first";
    if (core->file[EI_CLASS] != OWN_CLASS || core->file[EI_DATA] != OWN_ENCODING)
        return "is for another word size or byte order; use a tarn-inspect that was built like the "
               "program";
    if (!copy_from_file(core, 0, header, sizeof *header))
        return "is cut short inside its header";
    if (header->e_type != ET_CORE)
        return "is a program or a library, not a core file";
    /* A count that does not fit the header is in the first section's. */
    ElfW(Shdr) section = {.sh_info = header->e_phnum};
    if (header->e_phentsize != sizeof(ElfW(Phdr)) ||
        (header->e_phnum == PN_XNUM &&
         !copy_from_file(core, header->e_shoff, &section, sizeof section)) ||
        section.sh_info > tn_excess(core->file_bytes, header->e_phoff) / sizeof(ElfW(Phdr)))
        return "is damaged or cut short: its table of segments cannot be read";
    *entry_count = section.sh_info;
    return nullptr;
}

/* Without the list of files, which a cut may have taken, every writable segment is searched. No
 * true core has more to search than it has bytes. */
static void choose_data(struct core *core)
{
    const size_t file_count = core->image.mapping_count;
    size_t left_bytes = core->file_bytes;
    for (size_t i = 0; i < (file_count ? file_count : core->segment_count); i++) {
        const struct segment *const segment =
            file_count ? segment_at(core, core->image.mappings[i].start) : &core->segments[i];
        if (segment && segment->is_writable && segment->kept_bytes <= left_bytes) {
            image_add_data(&core->image,
                           (struct tn_extent){segment->range.start, segment->kept_bytes});
            left_bytes -= segment->kept_bytes;
        }
    }
}

bool core_open(struct core *core, const char *name, const void *file, size_t file_bytes)
{
    *core = (struct core){
        .image.source = {read_core, nullptr, nullptr, resident_bytes, image_describe_site, true},
        .file = file,
        .file_bytes = file_bytes};
    ElfW(Ehdr) header;
    size_t entry_count;
    const char *const fault = read_header(core, &header, &entry_count);
    if (fault) {
        complain(name, "%s", fault);
        return false;
    }
    bool is_cut = false;
    bool has_notes = false;
    for (size_t i = 0; i < entry_count; i++) {
        ElfW(Phdr) entry;
        memcpy(&entry, core->file + header.e_phoff + i * sizeof entry, sizeof entry);
        is_cut |= bytes_at(core, entry.p_offset, entry.p_filesz) < entry.p_filesz;
        if (entry.p_type == PT_LOAD)
            add_segment(core, &entry);
        if (entry.p_type == PT_NOTE && !has_notes)
            read_notes(core, entry.p_offset, entry.p_filesz);
        has_notes |= entry.p_type == PT_NOTE;
    }
    if (core->segment_count == 0) {
        complain(name, "is damaged: it holds no memory");
        return false;
    }
    if (is_cut)
        complain(name, "is cut short; `ulimit -c` or a full disk may be the cause");
    qsort(core->segments, core->segment_count, sizeof *core->segments, compare_segments);
    choose_data(core);
    return true;
}

void core_close(struct core *core)
{
    free(core->segments);
    image_release(&core->image);
}

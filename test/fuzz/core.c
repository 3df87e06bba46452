/* Feeds tarn-inspect core files. Each input is tried as a file of its own, and then as a list of
 * changes to a small, sound core of this process. */
#include "fuzz/target.h"
#include "heap/central.h"
#include "heap/shelves.h"
#include "inspect.h"
#include "inspect/anchor.h"
#include "os/peek.h"
#include "pool/siblings.h"

#include <endian.h>
#include <link.h>

enum { POOLS = 12, MAX_SEGMENTS = 48, MEMORY_WORDS = 4096, RECORDS = 256 };

struct file_note {
    ElfW(Nhdr) header;
    char name[8];
    uintptr_t words[5]; /* one mapping */
    char path[8];
};

static struct core_file {
    ElfW(Ehdr) header;
    ElfW(Phdr) entries[MAX_SEGMENTS];
    char note[sizeof(struct file_note)];
    uintptr_t memory[MEMORY_WORDS];
} sound;

static size_t used_words;

static void add_segment(const void *start, size_t bytes)
{
    const size_t words = bytes / sizeof(uintptr_t);
    require(sound.header.e_phnum < MAX_SEGMENTS && used_words + words <= MEMORY_WORDS,
            "the core's size");
    tn_peek(&sound.memory[used_words], start, bytes);
    sound.entries[sound.header.e_phnum++] = (ElfW(Phdr)){
        .p_type = PT_LOAD,
        .p_flags = PF_R | PF_W,
        .p_offset = offsetof(struct core_file, memory) + used_words * sizeof(uintptr_t),
        .p_vaddr = (uintptr_t)start,
        .p_filesz = bytes,
        .p_memsz = bytes};
    used_words += words;
}

static void add_pool(const tarn_pool *pool)
{
    add_segment(pool, pool == &tn_world ? sizeof *pool : TN_SMALLEST_CLASS_BYTES);
    if (tn_extra_of(pool))
        add_segment(tn_extra_of(pool), sizeof(struct tn_extra));
    if (tn_lanes_of(pool))
        add_segment(tn_lanes_of(pool), sizeof(struct tn_lanes));
}

static void add_pools(void)
{
    tarn_pool *pools[POOLS];
    for (size_t i = 0; i < POOLS; i++) {
        pools[i] = tarn_pool_create(i > 0 ? pools[i / 4] : nullptr);
        tarn_pool_set_tag(pools[i], i % 3 == 0   ? nullptr
                                    : i % 3 == 1 ? "short"
                                                 : "a tag; which is rather \"long\"");
    }
    tarn_pool_set_limit(pools[1], TN_MIB);
    tarn_pool_uuid(pools[1]);
    add_pool(&tn_world);
    for (size_t i = 0; i < POOLS; i++)
        add_pool(pools[i]);
}

/* The note's words are not aligned in a real file either. */
static void add_note(const struct tn_anchor *anchor)
{
    const struct file_note note = {
        {sizeof "CORE", sizeof note.words + sizeof note.path, NT_FILE},
        "CORE",
        {1, TN_PAGE_BYTES, (uintptr_t)anchor, (uintptr_t)(anchor + 1), 0},
        "/server"};
    const size_t lead_bytes = sizeof note.header + sizeof note.name;
    memcpy(sound.note, &note, lead_bytes);
    memcpy(sound.note + lead_bytes, (const char *)&note + offsetof(struct file_note, words),
           note.header.n_descsz);
    sound.entries[sound.header.e_phnum++] =
        (ElfW(Phdr)){.p_type = PT_NOTE,
                     .p_offset = offsetof(struct core_file, note),
                     .p_filesz = lead_bytes + note.header.n_descsz};
}

static void make_sound_core(void)
{
    static struct tn_anchor anchor = {.magic = TN_ANCHOR_MAGIC,
                                      .layout_version = TN_LAYOUT_VERSION,
                                      .word_bytes = sizeof(void *)};
    sound.header = (ElfW(Ehdr)){.e_ident = ELFMAG,
                                .e_type = ET_CORE,
                                .e_phoff = offsetof(struct core_file, entries),
                                .e_phentsize = sizeof(ElfW(Phdr))};
    sound.header.e_ident[EI_CLASS] = sizeof(void *) == sizeof(uint64_t) ? ELFCLASS64 : ELFCLASS32;
    sound.header.e_ident[EI_DATA] = BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB;
    size_t central_bytes;
    anchor.self = (uintptr_t)&anchor;
    anchor.shape = tn_anchor_shape();
    anchor.world = (uintptr_t)&tn_world;
    anchor.shelves = (uintptr_t)&tn_shelves;
    anchor.central_books = (uintptr_t)tn_central_books(&central_bytes);
    anchor.records_table = (uintptr_t)tn_records_table();
    add_note(&anchor);
    add_segment(&anchor, sizeof anchor);
    add_pools();
    add_segment(&tn_shelves, sizeof tn_shelves);
    add_segment((void *)anchor.central_books, central_bytes);
    add_segment((void *)anchor.records_table, RECORDS * sizeof(void *));
    add_segment(tn_own_thread, sizeof(struct tn_thread_cache));
}

/* Returns what was shown. Whatever the core holds, that is text. */
static char *show(const void *file, size_t bytes, tarn_dump_format format)
{
    char *text = nullptr;
    size_t length = 0;
    FILE *const stream = open_memstream(&text, &length);
    const bool is_shown = inspect_core(
        &(struct request){.name = "core", .format = format, .out = stream}, file, bytes);
    require(fclose(stream) == 0 && (is_shown || length == 0), "the status");
    for (size_t i = 0; i < length; i++)
        require((unsigned char)text[i] >= ' ' || text[i] == '\n', text);
    return text;
}

/* Each change sets a byte, copies a word (which makes links that look true), or cuts the file. */
static size_t apply(char *file, size_t bytes, const uint8_t *changes, size_t size)
{
    struct {
        uint16_t to, from;
        uint8_t kind, value;
    } change;
    const size_t word = sizeof(uintptr_t);
    size_t kept_bytes = bytes;
    for (; size >= sizeof change; changes += sizeof change, size -= sizeof change) {
        memcpy(&change, changes, sizeof change);
        if (change.kind == UINT8_MAX)
            kept_bytes = change.to % bytes;
        else if (change.kind % 2)
            file[change.to % bytes] = (char)change.value;
        else
            memmove(file + change.to % bytes / word * word,
                    file + change.from % bytes / word * word, word);
    }
    return kept_bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (used_words == 0) {
        make_sound_core();
        char *const text = show(&sound, sizeof sound, TARN_DUMP_JSON);
        require(strstr(text, "{\"id\":12,") && !strstr(text, "cut_lists"), "the sound core");
        free(text);
    }
    const tarn_dump_format format = (tarn_dump_format)(size % (TARN_DUMP_PROMETHEUS + 1));
    free(show(bytes, size, format));

    static struct core_file changed;
    changed = sound;
    const size_t file_bytes =
        apply((char *)&changed, offsetof(struct core_file, memory) + used_words * sizeof(uintptr_t),
              bytes, size);
    /* A copy of just that size lets AddressSanitizer see a read past its end. */
    void *const file = malloc(tn_max(file_bytes, 1));
    require(file, "malloc");
    free(show(memcpy(file, &changed, file_bytes), file_bytes, format));
    free(file);
    return 0;
}

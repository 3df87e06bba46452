#include "process.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

enum { PATH_BYTES = 64, DECIMAL = 10, HEXADECIMAL = 16 };

/* Headers that lie further apart are too few in a page to repay copying it. */
enum { CLOSE_BYTES = 640, MAX_FORESEEN_PAIRS = 16 };

/* In an entry of /proc/PID/pagemap. */
static constexpr uint64_t PAGE_IS_PRESENT = UINT64_C(1) << 63;

struct path {
    char text[PATH_BYTES];
};

static struct path path_of(pid_t task, const char *file)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "/proc/%ld/%s", (long)task, file);
    return path;
}

/* Fills `to` with one copy of the range, or with two. */
static bool fetch(const struct process *process, uintptr_t address, void *to, size_t bytes,
                  unsigned copies)
{
    const struct iovec local = {to, copies * bytes};
    const struct iovec remote[] = {{(void *)address, bytes}, {(void *)address, bytes}};
    return process_vm_readv(process->task, &local, 1, remote, copies, 0) == (ssize_t)local.iov_len;
}

/* One call for all the reads costs a fraction of one for each. */
static void foresee(struct tn_source *source, const struct tn_extent pair[static 2], unsigned times)
{
    struct process *const process = (struct process *)source;
    const size_t pair_bytes = pair[0].bytes + pair[1].bytes;
    const size_t count =
        2 * tn_min(tn_min(times, MAX_FORESEEN_PAIRS), sizeof process->results / pair_bytes);
    struct iovec remote[2 * MAX_FORESEEN_PAIRS];
    for (size_t i = 0; i < count; i++)
        remote[i] = (struct iovec){(void *)pair[i % 2].start, pair[i % 2].bytes};
    const struct iovec local = {process->results, count / 2 * pair_bytes};
    const bool is_read =
        process_vm_readv(process->task, &local, 1, remote, count, 0) == (ssize_t)local.iov_len;
    memcpy(process->pair, pair, sizeof process->pair);
    process->read_count = is_read ? count : 0;
    process->next_read = process->next_offset = 0;
    process->has_page = false;
}

static bool read_foreseen(struct process *process, uintptr_t address, void *to, size_t bytes)
{
    const struct tn_extent next = process->pair[process->next_read % 2];
    if (process->next_read >= process->read_count || next.start != address || next.bytes != bytes) {
        process->read_count = 0;
        return false;
    }
    memcpy(to, process->results + process->next_offset, bytes);
    process->next_read++;
    process->next_offset += bytes;
    return true;
}

static bool read_from_page(struct process *process, uintptr_t address, void *to, size_t bytes)
{
    const uintptr_t last = process->last_address;
    const size_t offset = address % TN_PAGE_BYTES;
    if (address / TN_PAGE_BYTES != last / TN_PAGE_BYTES || bytes > TN_PAGE_BYTES - offset)
        return false;
    const size_t distance = tn_max(address, last) - tn_min(address, last);
    if (!process->has_page && distance >= TN_SMALLEST_CLASS_BYTES && distance <= CLOSE_BYTES)
        process->has_page = fetch(process, address - offset, process->page, TN_PAGE_BYTES, 2);
    if (!process->has_page ||
        memcmp(process->page[0] + offset, process->page[1] + offset, bytes) != 0)
        return false;
    memcpy(to, process->page[1] + offset, bytes);
    return true;
}

static bool read_process(struct tn_source *source, uintptr_t address, void *to, size_t bytes)
{
    struct process *const process = (struct process *)source;
    if (read_foreseen(process, address, to, bytes))
        return true;
    process->has_page = read_from_page(process, address, to, bytes);
    process->last_address = address;
    return process->has_page || fetch(process, address, to, bytes, 1);
}

static void refresh(struct tn_source *source)
{
    struct process *const process = (struct process *)source;
    process->last_address = 0;
    process->has_page = false;
}

static bool is_page_resident(struct process *process, uintptr_t number)
{
    if (number - process->first_state >= process->state_count) {
        process->first_state = tn_round_down(number, PROCESS_PAGE_STATES);
        const ssize_t bytes = pread(process->page_map, process->states, sizeof process->states,
                                    (off_t)(process->first_state * sizeof *process->states));
        if (bytes != sizeof process->states)
            memset(process->states, UINT8_MAX, sizeof process->states);
        process->state_count = PROCESS_PAGE_STATES;
    }
    return process->states[number - process->first_state] & PAGE_IS_PRESENT;
}

static size_t resident_bytes(struct tn_source *source, uintptr_t start, size_t bytes)
{
    const size_t page_bytes = (size_t)getpagesize();
    size_t sum = 0;
    for (size_t part; bytes > 0; start += part, bytes -= part) {
        part = tn_min(bytes, page_bytes - start % page_bytes);
        sum += is_page_resident((struct process *)source, start / page_bytes) ? part : 0;
    }
    return sum;
}

/* Takes a line of /proc/PID/maps. A program's data follows its code; any other file that is mapped
 * may be huge, and reading it would make it resident. `*code` is the latest file that had code. */
static void add_line(struct image *image, char *line, const char **code)
{
    line[strcspn(line, "\n")] = '\0';
    const char *const path = strchr(line, '/');
    if (!path)
        return;
    char *next;
    const uintptr_t start = (uintptr_t)strtoumax(line, &next, HEXADECIMAL);
    const struct tn_extent range = {start,
                                    (uintptr_t)strtoumax(next + 1, &next, HEXADECIMAL) - start};
    const char *const rights = next + 1; /* as in "rwxp" */
    image_add_mapping(image, range, strtoumax(rights + strlen("rwxp"), nullptr, HEXADECIMAL) == 0,
                      path);
    if (rights[2] == 'x')
        *code = image->mappings[image->mapping_count - 1].path;
    if (rights[1] == 'w' && rights[3] == 'p' && strcmp(*code, path) == 0)
        image_add_data(image, range);
}

/* Returns 0, or an errno value. A thread that has exited has no mappings. */
static int read_mappings(struct process *process)
{
    FILE *const maps = fopen(path_of(process->task, "maps").text, "re");
    if (!maps)
        return errno;
    char *line = nullptr;
    const char *code = "";
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;)
        add_line(&process->image, line, &code);
    free(line);
    fclose(maps);
    if (process->image.mapping_count == 0)
        return ESRCH;
    /* Reading memory takes more rights than listing it. */
    uintptr_t word;
    return fetch(process, process->image.mappings[0].start, &word, sizeof word, 1) ||
                   errno == EFAULT
               ? 0
               : errno;
}

/* The first thread may have exited ahead of the others. Returns 0, or an errno value. */
static int choose_task(struct process *process, pid_t id)
{
    DIR *const tasks = opendir(path_of(id, "task").text);
    if (!tasks)
        return errno;
    int error = ESRCH;
    for (const struct dirent *entry;
         (error == ESRCH || error == ENOENT) && (entry = readdir(tasks));)
        if ((process->task = (pid_t)strtol(entry->d_name, nullptr, DECIMAL)) > 0)
            error = read_mappings(process);
    closedir(tasks);
    return error == ENOENT ? ESRCH : error;
}

bool process_open(struct process *process, const char *name)
{
    *process = (struct process){.image.source = {read_process, refresh, foresee, resident_bytes,
                                                 image_describe_site, false},
                                .page_map = -1};
    const uintmax_t id = strtoumax(name, nullptr, DECIMAL);
    const int error = id > INT32_MAX ? ENOENT : choose_task(process, (pid_t)id);
    if (error == ENOENT && access("/proc/self", F_OK) != 0)
        complain(nullptr, "cannot look for process %s, since /proc is not mounted", name);
    else if (error == ENOENT)
        complain(nullptr, "there is no process %s", name);
    else if (error == ESRCH)
        complain(nullptr, "process %s has ended, or is part of the kernel", name);
    else if (error == EACCES || error == EPERM)
        complain(
            nullptr,
            "no permission to read process %s: run as root, or with CAP_SYS_PTRACE; its own user "
            "may read it only if kernel.yama.ptrace_scope is 0 and it has not changed users",
            name);
    else if (error)
        complain(nullptr, "cannot read process %s: %s", name, strerror(error));
    else
        process->page_map = open(path_of(process->task, "pagemap").text, O_RDONLY | O_CLOEXEC);
    return !error;
}

void process_close(struct process *process)
{
    if (process->page_map >= 0)
        close(process->page_map);
    image_release(&process->image);
}

struct tn_rollup process_begin_look(struct process *process)
{
    refresh(&process->image.source);
    process->state_count = 0;
    return tn_rollup_read(path_of(process->task, "smaps_rollup").text);
}

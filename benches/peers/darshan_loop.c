/* Reads every record of the logs listed on standard input through libdarshan-util, and prints the
 * number of POSIX records and DXT segments. The library ships without headers in PyDarshan's wheel. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct module { char *name; int len, version, slot, partial; };
struct name { uint64_t id; char *text; };
struct dxt_head { uint64_t id; int64_t rank, shared; char host[64]; int64_t writes, reads; };

void *darshan_log_open(const char *path);
void darshan_log_close(void *log);
int darshan_log_get_job(void *log, void *job);
int darshan_log_get_exe(void *log, char *exe);
int darshan_log_get_mounts(void *log, void **mounts, int *count);
void darshan_log_get_name_records(void *log, struct name **names, int *count);
void darshan_log_get_modules(void *log, struct module **modules, int *count);
int darshan_log_get_record(void *log, int slot, void **record);
int darshan_log_get_mod(void *log, int slot, void *buffer, int size);
void darshan_free(void *memory);

static char scratch[1 << 16];
static long long posix_records, dxt_segments;

static void read_module(void *log, const struct module *module) {
    /* These two decoders keep state from one log to the next, so their regions are only inflated. */
    if (!strcmp(module->name, "APMPI") || !strcmp(module->name, "APXC")) {
        while (darshan_log_get_mod(log, module->slot, scratch, sizeof scratch) == sizeof scratch) {}
        return;
    }
    int is_posix = !strcmp(module->name, "POSIX"), is_dxt = !strncmp(module->name, "DXT", 3);
    for (void *record = NULL; darshan_log_get_record(log, module->slot, &record) == 1; record = NULL) {
        const struct dxt_head *head = record;
        posix_records += is_posix;
        dxt_segments += is_dxt ? head->writes + head->reads : 0;
        darshan_free(record);
    }
}

int main(void) {
    char path[4096];
    while (fgets(path, sizeof path, stdin)) {
        path[strcspn(path, "\n")] = 0;
        void *log = darshan_log_open(path), *mounts = NULL;
        struct name *names = NULL;
        struct module *modules = NULL;
        int count = 0;
        if (!log) return 1;
        darshan_log_get_job(log, scratch);
        darshan_log_get_exe(log, scratch);
        darshan_log_get_mounts(log, &mounts, &count);
        darshan_free(mounts);
        darshan_log_get_name_records(log, &names, &count);
        for (int i = 0; i < count; i++) darshan_free(names[i].text);
        darshan_free(names);
        darshan_log_get_modules(log, &modules, &count);
        for (int i = 0; i < count; i++)
            if (modules[i].name) read_module(log, &modules[i]);
        darshan_free(modules);
        darshan_log_close(log);
    }
    printf("{\"answer\": [%lld, %lld]}\n", posix_records, dxt_segments);
    return 0;
}

/* A flat profile over libotf2, by its fastest route: a location at a time, without merging them.
 * Usage: otf2_profile ANCHOR. It prints the calls and their exclusive ticks.
 * The Python wheel has the library and no headers, so what is used of it is declared here. */
#include <stdint.h>
#include <stdio.h>

enum { MOST_LOCATIONS = 1024, MOST_REGIONS = 1024, DEEPEST = 64 };

void *OTF2_Reader_Open(const char *), *OTF2_Reader_GetGlobalDefReader(void *);
void *OTF2_Reader_GetDefReader(void *, uint64_t), *OTF2_Reader_GetEvtReader(void *, uint64_t);
void *OTF2_GlobalDefReaderCallbacks_New(void), *OTF2_EvtReaderCallbacks_New(void);
int OTF2_Reader_SetSerialCollectiveCallbacks(void *), OTF2_Reader_SelectLocation(void *, uint64_t);
int OTF2_Reader_OpenDefFiles(void *), OTF2_Reader_OpenEvtFiles(void *), OTF2_Reader_Close(void *);
int OTF2_Reader_CloseDefReader(void *, void *), OTF2_Reader_CloseEvtReader(void *, void *);
int OTF2_GlobalDefReaderCallbacks_SetLocationCallback(void *, void *);
int OTF2_EvtReaderCallbacks_SetEnterCallback(void *, void *), OTF2_EvtReaderCallbacks_SetLeaveCallback(void *, void *);
int OTF2_Reader_RegisterGlobalDefCallbacks(void *, void *, void *, void *);
int OTF2_Reader_RegisterEvtCallbacks(void *, void *, void *, void *);
int OTF2_Reader_ReadAllGlobalDefinitions(void *, void *, uint64_t *);
int OTF2_Reader_ReadAllLocalDefinitions(void *, void *, uint64_t *);
int OTF2_Reader_ReadAllLocalEvents(void *, void *, uint64_t *);

static uint64_t locations[MOST_LOCATIONS], location_count, visits[MOST_REGIONS], exclusive[MOST_REGIONS], since;
static uint32_t stack[DEEPEST], depth;

static int on_location(void *data, uint64_t id) {
    locations[location_count++] = id;
    return 0;
}

static int on_enter(uint64_t location, uint64_t time, uint64_t position, void *data, void *attributes, uint32_t region) {
    if (depth > 0) exclusive[stack[depth - 1]] += time - since;
    stack[depth++] = region;
    visits[region]++;
    since = time;
    return 0;
}

static int on_leave(uint64_t location, uint64_t time) {
    exclusive[stack[--depth]] += time - since;
    since = time;
    return 0;
}

int main(int argc, char **argv) {
    uint64_t count, calls = 0, ticks = 0;
    void *reader = OTF2_Reader_Open(argv[1]);
    if (!reader) return 1;
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    void *global = OTF2_Reader_GetGlobalDefReader(reader), *on_definitions = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on_definitions, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, global, on_definitions, NULL);
    OTF2_Reader_ReadAllGlobalDefinitions(reader, global, &count);
    for (uint64_t i = 0; i < location_count; i++) OTF2_Reader_SelectLocation(reader, locations[i]);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    void *on_events = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(on_events, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(on_events, on_leave);
    for (uint64_t i = 0; i < location_count; i++) {
        void *events = OTF2_Reader_GetEvtReader(reader, locations[i]), *local = OTF2_Reader_GetDefReader(reader, locations[i]);
        OTF2_Reader_ReadAllLocalDefinitions(reader, local, &count);
        OTF2_Reader_CloseDefReader(reader, local);
        OTF2_Reader_RegisterEvtCallbacks(reader, events, on_events, NULL);
        OTF2_Reader_ReadAllLocalEvents(reader, events, &count);
        OTF2_Reader_CloseEvtReader(reader, events);
    }
    for (int region = 0; region < MOST_REGIONS; region++) calls += visits[region], ticks += exclusive[region];
    printf("{\"answer\": [%llu, %llu]}\n", (unsigned long long)calls, (unsigned long long)ticks);
    return OTF2_Reader_Close(reader);
}

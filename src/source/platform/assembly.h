// What the stages of loading a platform share. platform.c runs them in the order in which they stand here.
#pragma once

#include "source/helm/chart.h"
#include "source/helm/options.h"
#include "source/platform/platform.h"

typedef struct Component Component;
typedef VECTOR(Component *) Components;

struct Component {
    Text name;
    const Value *fields; // as in refit.yaml, with the site's over them
    Text release;
    Text namespace;
    Components needs; // the direct ones
    size_t depth;     // the longest chain of needs below it
    bool enabled;
    Value *values; // merged

    // Components are located and loaded side by side, so each has its own memory and outcome.
    Arena *arena;
    Findings findings;
    Error error;
    bool failed; // there is an error
    bool faulty; // there are findings, and it cannot be loaded
    bool unpinned;

    Value *pin; // what it turned out to be: see lock_file.h
    SourceRequest request;
    ChartOptions options;
    const SourceKind *kind;
    Releases releases;
};

typedef struct Assembly {
    Arena *arena;
    const SourceRequest *request;
    const PlatformOptions *options;
    const ChartOptions *chart;
    Findings *findings;
    Error *error;
    Text file;
    Release *head;           // is incomplete after a fault
    const Release *previous; // the head that is upgraded, if it was a platform's

    Value *definition;     // refit.yaml, with the site's overrides
    Value *written;        // refit.yaml alone
    Components components; // each after all that it needs
    Table by_name;
    Value *mirrors;
    const Value *pins;
} Assembly;

// Each stage gives false with the error set where the platform could not be read. A fault is a finding.

// definition.c: reads refit.yaml.
bool definition_read(Assembly *assembly);

// site.c: lays the site's files over it, or else those of the last revision.
bool site_override(Assembly *assembly);

// components.c: makes the components, orders them, and checks every name that refers to one.
bool components_arrange(Assembly *assembly);

// choices.c: decides which are on, and which mirrors are in force.
bool choices_make(Assembly *assembly);

// pins.c: chooses each component's version, and fetches it.
bool pins_locate(Assembly *assembly);

// site.c: applies --set, and sees to the settings that the site has to supply.
bool site_settle_values(Assembly *assembly);

// members.c: turns the components that are on into releases.
bool members_load(Assembly *assembly);

// definition.c: checks a document against the schema, makes its paths relative to `folder`, and puts the
// values of each component together into one map. `of_site` keeps the files that it names out of packs.
bool definition_prepare(Assembly *assembly, Value *document, Text folder, bool of_site);

// definition.c: a path that a file in `folder` names.
Text definition_beside(Arena *arena, Text folder, Text path);

// members.c: gives a component the request and the options by which it is found and loaded.
void members_prepare(const Assembly *assembly, Component *component);

// site.c: tells how to give a component the setting that the finding's field names.
void site_set_fix(const Assembly *assembly, Finding *finding, const Component *component);

// components.c: fails on a name that a flag gives, and that no component has.
bool components_check_name(const Assembly *assembly, const char *flag, Text name);

// components.c: runs `work` for some of them side by side, and then collects their findings.
bool components_work(Assembly *assembly, const Components *components, size_t threads,
                     bool (*work)(const Assembly *assembly, Component *component));

// pins.c: holds a component that is loaded to its version, channel and pin.
void pins_check_version(const Assembly *assembly, Component *component, Text version);

// pins.c: one finding for all the components that lack a pin.
void pins_report_missing(Assembly *assembly);

// An error at a node, which may be NULL, after which the platform is incomplete.
PRINTF_LIKE(4)
Finding *assembly_fault(Assembly *assembly, const char *rule, const Value *node, const char *format, ...);

// The same about one of a component's fields, for work that runs side by side.
PRINTF_LIKE(4)
Finding *component_fault(Component *component, const char *rule, const char *field, const char *format, ...);

// Makes a finding of an error that has a place in the user's files, and says whether it did.
bool assembly_take_error(Assembly *assembly);

// " (did you mean web?)" for the nearest key of a map, or else empty.
const char *assembly_hint(Arena *arena, const Value *map, Text word);

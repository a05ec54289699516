// A KOTS release while it is read, and what the files of this folder offer one another.
#pragma once

#include "source/helm/chart.h"
#include "source/helm/lookup.h"
#include "source/kots/kots.h"
#include "template/function.h"

// The documents that are not templates.
#define KOTS_FIXED_KINDS "Config ConfigValues License Installation Airgap IdentityConfig"

typedef struct KotsFile {
    Text name; // within the release
    const SourceFile *source;
} KotsFile;

typedef VECTOR(KotsFile) KotsFiles;

typedef struct Application {
    Arena *arena;
    const SourceRequest *request;
    Findings *findings;
    Release *head;

    KotsFiles files;    // YAML and JSON
    KotsFiles archives; // of charts; a chart's folder has no content
    Values fixed;       // of KOTS_FIXED_KINDS
    Values rendered;    // KOTS's other own documents: Application, HelmChart, Preflight and the like

    // What is kept in the record, as `head->config`, and what the last revision kept (may be NULL):
    //   values     each item's {value, filename, repeatableItem}
    //   generated  the results of random functions, by a digest of the call
    //   license    its spec, and `licenseApiVersion`
    //   site       see KotsOptions
    //   version    {versionLabel, updateCursor, channelName, ...}, and our `sequence` and `digest`
    // and those that kube/release.h names.
    Value *state;
    const Value *earlier;

    VECTOR(Chart *) charts; // read when the first is asked for
    Texts chart_remarks;    // what each archive turned out to be
    Texts checks_not_run;
    Table unlicensed; // the fields that were read with no license

    Table items;      // of the Config, by name
    size_t resolving; // items that wait for others
    Text place;       // the file or item that is being rendered
    Table calls;      // how often each random call was made there
    Table key_pairs;  // of the TLS functions, by name
    Lookups lookups;
    size_t memory_start;
    bool failed_to_run; // the last template that failed did parse
    bool wants_pull_secret;
} Application;

// files.c
bool kots_is_release(const SourceRequest *request);
bool kots_read_files(Application *application, Error *error);

// documents.c. Takes the documents that KOTS does not render out of a file, and gives the rest, or NULL.
const SourceFile *kots_take_fixed(Application *application, const SourceFile *file);

// Repeats documents and list items for each value of a repeatable item.
const SourceFile *kots_expand(Application *application, const SourceFile *file);

// The chart that the HelmChart around this line names, before it is rendered.
Text kots_chart_named_at(Location place);

// Whether the text has a line that starts with an apiVersion of KOTS.
bool kots_has_own_document(Text content);

// Whether this is a document for the installer, and not for the cluster.
bool kots_is_own(const Value *document);

// The last of a kind in a group, or NULL: kots_find(&application->fixed, "kots.io", "Config").
const Value *kots_find(const Values *documents, const char *group, const char *kind);
bool kots_is_kind(const Value *document, const char *group, const char *kind);

// Any scalar as KOTS reads it into a string.
Text kots_scalar(Arena *arena, const Value *value);

// Go's ParseBool, and a YAML boolean. False, leaving `truth` alone, if it is neither.
bool kots_boolean(const Value *value, bool *truth);

// Adds an error at a node, and marks the release incomplete.
PRINTF_LIKE(4)
Finding *kots_fault(Application *application, const char *rule, const Value *node, const char *format, ...);

// repeat.c. The documents that stand for this one, or false if no item repeats it.
bool kots_repeat(Application *application, Value *document, Values *copies);

// render.c
bool kots_has_template(Text text);

// Both passes. These give NULL and the empty Text after a finding.
const SourceFile *kots_render(Application *application, Text place, const SourceFile *file);
Text kots_render_field(Application *application, Text place, const Value *field);

// For an item's value or default, which KOTS takes as empty where its template fails to run.
Text kots_render_setting(Application *application, Text place, const Value *field);

// The passes of repeatable items: [[repl .item ]] is the name of one of its values.
Text kots_render_repeated(Application *application, const Value *field, Text text, Text item, Text name);

// settings.c. Fills in the state from the last revision, the release and the command line.
bool kots_read_settings(Application *application, Error *error);
void kots_check_required_releases(Application *application);

// Keeps a secret out of plans, findings and support bundles.
void kots_hide(Application *application, Text secret);

// config.c
typedef struct Option {
    bool exists;
    Text value; // or else the default
    Text filename;
} Option;

void kots_resolve_config(Application *application);
Option kots_option(Application *application, Text name);

// The items of all groups, in order.
Values kots_items(const Application *application);

// objects.c
void kots_add_file(Application *application, const SourceFile *file);
void kots_add_surroundings(Application *application, const Releases *charts);

// archives.c. NULL if the release does not hold it. An empty version stands for any.
Chart *kots_chart(Application *application, Text name, Text version);

// charts.c
bool kots_load_charts(Application *application, Releases *charts, Error *error);

// cluster.c. NULL where there is no cluster, or it cannot be read; `error` then says which.
const Value *kots_read(Application *application, const char *api_version, const char *kind, Text namespace,
                       Text name, Error *error);

// Empty where it is not known.
Text kots_kubernetes_version(const Application *application);

// Those that the cluster may be called, the most telling last.
Texts kots_distributions(Application *application, const Value *nodes);

// troubleshoot.c. Runs the Preflights and keeps the rest, from the release and from its charts.
void kots_use_troubleshoot_specs(Application *application, const Releases *charts);

// analyzers.c. False, with the reason in `error`, if it was not run.
bool kots_analyze(Application *application, Text kind, const Value *spec, Error *error);

// license.c. Empty where there is no license, or no such field.
Text kots_license_field(const Application *application, Text name);

// The same for a template, so that kots_report_missing_license can name what was missed.
Text kots_license_use(Application *application, Text name);
void kots_report_missing_license(const Application *application);

Text kots_pull_secret_name(const Application *application);
Text kots_proxy_domain(const Application *application);
Text kots_registry_domain(const Application *application);

// A .dockerconfigjson in base64.
Text kots_docker_config(const Application *application, bool with_login);

// The chart as the vendor's registry would serve it, with the license among its defaults.
Chart *kots_license_chart(Application *application, Chart *chart);

extern const TemplateFunction kots_static_functions[];
extern const TemplateFunction kots_context_functions[];
extern const TemplateFunction kots_image_functions[];
extern const TemplateFunction kots_generators[];

// Runs a chart's templates, as Helm's engine does.
#pragma once

#include "source/helm/capabilities.h"
#include "source/helm/chart.h"
#include "source/helm/lookup.h"
#include "template/time.h"

// All that a render depends on besides the chart and its values.
typedef struct Renderer {
    Text name;
    Text namespace;
    int64_t revision;
    bool is_upgrade;
    Capabilities capabilities;
    Lookups *lookups;
    // If not 0, random text is made of this letter alone, so that two renders can be compared.
    char stand_in;
    Time time; // what `now` gives then
    bool record_reads;
} Renderer;

typedef struct RenderedFile {
    Text name; // "parent/charts/child/templates/service.yaml"
    const SourceFile *template;
    TemplateOutput output;
} RenderedFile;

bool rendered_file_is_notes(const RenderedFile *file);

typedef enum ComplaintKind {
    COMPLAINT_BROKEN,  // a template does not parse or run
    COMPLAINT_MISSING, // `required`
    COMPLAINT_REFUSED, // `fail`
} ComplaintKind;

typedef struct Complaint {
    ComplaintKind kind;
    Text message; // may quote values
    Text setting; // as the user would write it for --set; empty if unknown
    Location location;
    TemplateStack stack;
} Complaint;

typedef struct Rendering {
    VECTOR(RenderedFile) files; // by name
    // From every file, not only the first that failed. With any of these, the files are not to be used.
    VECTOR(Complaint) complaints;
    const TemplateSet *set;
} Rendering;

// `chart` has its dependencies resolved, and `values` are coalesced. Templates may change the values.
Rendering render_chart(Arena *arena, const Renderer *renderer, const Chart *chart, Value *values);

// Renders a chart again with other values or other random numbers, and fills in kube/probes.h.
#pragma once

#include "kube/probes.h"
#include "source/helm/render.h"

typedef struct Probe {
    Release *release;        // has its chart and config; it may be incomplete
    const Release *previous; // NULL unless a chart's release is upgraded
    const ChartOptions *options;
    Renderer renderer;
    const Chart *original;  // as it was loaded
    const Chart *effective; // the same, but with the old defaults under --reuse-values
    const Rendering *rendering;
    size_t trials;
} Probe;

void probe_values_drift(Probe *probe);
void probe_generated_secrets(Probe *probe);

// Reports `yaml-typing` for unquoted values that reach a string in another spelling.
void probe_retyped_values(Probe *probe, Findings *findings);

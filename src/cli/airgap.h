// What `images`, `pack` and `push` share.
#pragma once

#include "cli/common.h"
#include "store/pack.h"

// Loads a source for its images. Its findings are printed; EXIT_CLEAN means that it was read whole.
ExitStatus airgap_load(const Invocation *invocation, const SourceRequest *request, Releases *releases);

// The same for --from, which may be git:REVISION. It does nothing without that flag.
ExitStatus airgap_load_earlier(const Invocation *invocation, const SourceRequest *request,
                               Releases *releases);

// Progress on standard error: a bar on a terminal, and elsewhere a line now and then.
Meter *airgap_meter(const Invocation *invocation);
void airgap_meter_end(Meter *meter);

// "1.5 GiB".
Text airgap_size(Arena *arena, uint64_t bytes);

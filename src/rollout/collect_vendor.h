// What a release's own SupportBundle documents ask to have collected.
#pragma once

#include "rollout/inquest.h"

// Keeps the documents of the bundle's releases in `bundle.vendor_documents`, and puts the pods that their log
// collectors select into the snapshot and into `pods`. Other collectors are listed among the bundle's
// failures.
void collect_for_vendors(Inquest *inquest, Api *api, ObjectIds *pods);

// What the explainers of Cluster API's kinds share.
#pragma once

#include "explain/kinds.h"
#include "kube/fleet.h"

// The clusters of a namespace, worked out once.
const Fleets *inquiry_fleets(Inquiry *inquiry, Text namespace);

// Whether it is a Cluster API object that a pool or a Machine speaks for.
bool fleet_speaks_for(Inquiry *inquiry, const Object *object);

// Reports that the present object is on its way, which is no fault.
void explain_under_way(Inquiry *inquiry, ObjectId id, Text detail);

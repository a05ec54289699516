// The part of stuck-finalizer that can be known beforehand.
#pragma once

#include "check/rule.h"

// Warns where an upgrade removes both a controller and objects that carry its finalizer.
void lost_controller_check(const Facts *facts, Findings *findings);

#pragma once

namespace glueball {

/// Set while this thread traces for a format that has some of our composites as operators. Such a
/// composite then passes its result through a step that changes nothing, but that has its input and
/// its options. No file of ours holds that step, so it is not in the registry.
inline constinit thread_local bool leaves_landmarks = false;

}  // namespace glueball

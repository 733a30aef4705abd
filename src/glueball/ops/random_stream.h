#pragma once

namespace glueball::random {

/// Moves the default generator to the same place in the run of draws numbered `stream`, where
/// `seed` then restarts it too. Each rank of a group has its own run, and a process starts in 0.
void use_stream(int stream);

}  // namespace glueball::random

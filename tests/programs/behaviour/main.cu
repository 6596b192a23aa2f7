// Plays the scene that its argument names. tests/gpu/behaviour.rs lists them, with what must become of their calls.

#include "device.h"

#include "entry_points.h"
#include "graphs.h"
#include "memory.h"
#include "process.h"
#include "residues.h"
#include "settings.h"
#include "sums.h"

int main(int count, char **arguments) {
    for (const Scene &scene : scenes)
        if (count == 2 && strcmp(arguments[1], scene.name) == 0) {
            scene.play();
            return 0;
        }
    return 2;
}

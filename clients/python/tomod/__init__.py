"""Client for tomod, the tomographic reconstruction daemon.

Each op of the daemon is a method of `Client`:

    client = tomod.start()  # or tomod.Client(), for a daemon that is running
    volume = client.fbp("tooth.h5", filter="hann")
    image = numpy.asarray(volume[0])
"""

from ._array import Array
from ._client import Client, start
from ._errors import TomodError, TomodWarning, UnreachableError
from ._job import Job

__version__ = "0.1.0"
__all__ = ["Array", "Client", "Job", "TomodError", "TomodWarning", "UnreachableError", "start"]

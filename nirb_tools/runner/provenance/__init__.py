"""What decides a run, so that the cache can tell when a result is out of date.

Some of it is known beforehand: the manifest, and the code that :mod:`.imports` finds. Its digests
(:mod:`.fingerprint`) name a forward model's folder in the cache. The rest is noted run by run, as
:mod:`.dependencies`: what a function is seen to open, and what a program's command, templates and
scripts name (:mod:`.mentions`).
"""

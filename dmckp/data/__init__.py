"""The names under which programs import from `dmckp.io` and `dmckp.catalogue`."""

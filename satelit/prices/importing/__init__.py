"""From a shop's file to the catalogue: read and sort its rows aside, stage them as a draft, then publish."""

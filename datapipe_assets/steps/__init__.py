"""Steps: stages that judge or edit each document by itself. Our own filters and users' are written in the same way."""

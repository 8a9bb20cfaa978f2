"""What users do. The window and the command line import from these modules.

The model     model, with its provenance and recalibration
Learning      training, comparison; validation and updating on labelled patients (fingerprints, population, subgroups)
Diagnosing    diagnosis, with its reasons; a visit in the form; a selection of a list; the recall list
Files         model_file and backup, in an archive, under a passphrase
The library   database, library, history, outcomes, cases, monitor, erasure
"""

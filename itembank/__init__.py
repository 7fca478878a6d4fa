"""Makes and judges item banks: file formats, questions, calibration and scoring."""

"""The student: a fully convolutional network that learns from the teacher's maps."""

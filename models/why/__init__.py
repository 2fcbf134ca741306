"""Why a person does something: rankings of (action, object, scene, motivation) from vision and language."""

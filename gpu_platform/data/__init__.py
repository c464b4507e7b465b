"""Values and their forms: trees, documents, versions, quantities, schemas and the tokens of late values."""

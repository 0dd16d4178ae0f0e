"""Files of rows and columns: TSV, CSV, JSON, Parquet and Excel workbooks."""

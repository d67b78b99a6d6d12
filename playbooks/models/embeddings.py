from django.db import models


class Embedding(models.Model):
    """A text's vector under one model. It is a cache: any row can be made again."""

    model = models.CharField(max_length=500)
    digest = models.CharField(max_length=64)
    vector = models.BinaryField()  # float32

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "model"], name="one_embedding")]

    def __str__(self) -> str:
        return self.digest

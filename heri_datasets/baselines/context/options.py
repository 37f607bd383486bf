"""The options of the `context` model."""

from typing import Literal, Self

from pydantic import Field, model_validator

from heri_datasets.baselines.image_classifier import ImageOptions


class ContextOptions(ImageOptions):
    backbone: str = Field("resnet50.a1_in1k", description="a timm CNN, by name or folder")
    image_size: int = Field(256, ge=32, le=1024, description="side of the square that the CNN sees")
    fine_tune: bool = Field(False, description="train the CNN too")
    augment: bool = Field(
        True, description="random crops and flips; without them a frozen CNN's grids are cached"
    )
    words: Literal["auto", "ocr", "none"] = Field(
        "auto", description="auto: an image's JSON file, or else OCR; ocr: always OCR; none"
    )
    word_model: str = Field(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        description="a frozen text encoder for the words' meaning; none leaves only their spelling",
    )
    max_words: int = Field(64, ge=1, le=512, description="most words taken from an image")
    width: int = Field(256, ge=4, le=4096, multiple_of=4, description="width of a token")
    layers: int = Field(2, ge=1, le=48, description="transformer layers")
    heads: int = Field(4, ge=1, description="attention heads")
    feed_forward: int = Field(512, ge=1, le=2**14, description="width of the feed-forward layers")
    dropout: float = Field(0.1, ge=0, lt=1, description="share of units dropped in training")
    batch_size: int = Field(64, ge=3, description="images in each step")
    epochs: int = Field(50, ge=1, description="most passes over the training images")
    patience: int = Field(10, ge=1, description="stop after this many epochs without a better val")
    learning_rate: float = Field(1e-4, gt=0, description="AdamW's first step size, which decays")

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width={self.width} must be a multiple of heads={self.heads}")
        return self
